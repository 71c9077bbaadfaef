"""Which roles may use each route. A new route fails here until it is listed in `ROUTE_NAMES_BY_ROLES`."""

from itertools import product

from django.db import transaction
from django.test import Client
from rest_framework.test import APIClient

from tests.support.routes import list_routes

HTTP_METHODS = ("get", "post", "put", "patch", "delete")
# Both the roles and the URL names are separated by whitespace.
ROUTE_NAMES_BY_ROLES = {
    "anonymous client editor admin": """
        healthz readyz login logout setup join api-schema api-docs api-unknown admin:login admin:logout
    """,
    "client editor admin": "home password",
    "client admin": "playground api-predict api-predict-batch api-annotate api-rewrite api-feedback",
    "editor admin": "judge api-flags api-queue api-judgments-list api-judgments-detail",
    "admin": """
        api-learn api-accuracy api-serving api-policy api-settings api-sources api-source-check api-term-adopt
        api-term-health api-term-others api-export api-fix api-fix-term api-fix-explanation api-fix-overlap
        api-experiment-use api-experiment api-experiment-cancel api-terms-list api-terms-detail api-meanings-list
        api-meanings-detail api-meanings-merge api-tokens-list api-tokens-detail api-jobs-list api-jobs-detail
        api-verdicts api-meanings-restore meaning-restore dashboard-target terms-slash term-slash term-target
        term-hold-back term-train term-retry term-add-contexts papers papers-run study-edit study-preview review
        term-study report-preview report-view api-reviews api-reviews-undo
        api-jobs-cancel api-jobs-retry api-taggings-list api-taggings-detail api-taggings-cancel api-taggings-download
        api-versions-list api-versions-detail api-versions-compare api-versions-serve api-reports-list
        api-versions-release version-release
        api-reports-detail api-people-list api-people-detail api-people-deactivate api-people-link api-people-restore
        api-studies-list api-studies-progress api-studies-quality api-studies-detail api-history-list api-hits-list
        api-documents-detail api-contexts-list api-contexts-detail api-contexts-rule api-exclusions-list
        api-exclusions-detail api-test-sets-list api-test-sets-detail api-candidates-list api-imports-list
        api-imports-answers api-imports-confirm metrics terms term-learn term-add term term-documents document
        term-others term-delete meaning-merge term-health term-exclude term-adopt term-models version-compare
        version-serve term-jobs term-progress term-try term-start term-edit meaning-add meaning-edit meaning-retire
        status jobs jobs-start job-cancel job-retry studies study-add study quality disputes history feedback rule
        dashboard dashboard-fix dashboard-term dashboard-explanation dashboard-overlap dashboard-experiments
        dashboard-experiments-change dashboard-serve policy reports report report-delete test-set-add sources
        source-check import import-confirm export taggings tagging-download tagging-cancel tagging-delete settings
        people person tokens token-revoke term-questions term-questions-start term-questions-finish api-term-questions
        api-term-questions-answers api-term-questions-finish
    """,
}
ROUTES_THAT_CLIENTS_MAY_READ = {"api-terms-list", "api-terms-detail"}


def map_routes_to_roles():
    """Return the set of allowed roles for each URL name in `ROUTE_NAMES_BY_ROLES`."""
    roles_by_route = {}
    for roles, route_names in ROUTE_NAMES_BY_ROLES.items():
        for route_name in route_names.split():
            roles_by_route[route_name] = set(roles.split())
    return roles_by_route


def is_access_denied(response):
    """Return whether `response` is a 401, a 403, or a redirect to our login page or that of Django's admin."""
    location = response.get("Location", "")
    return response.status_code in (401, 403) or "login?next=" in location or "login/?next=" in location


@transaction.atomic
def find_allowed_roles(clients_by_role, method, url):
    """Return the roles whose client is not denied `method` on `url`. The requests' writes are rolled back."""
    allowed_roles = set()
    for role, client in clients_by_role.items():
        response = getattr(client, method)(url)
        if not is_access_denied(response):
            allowed_roles.add(role)
    transaction.set_rollback(True)
    return allowed_roles


def test_every_route_allows_exactly_its_roles(create_api_client, admin, editor, client_user):
    roles_by_route = map_routes_to_roles()
    urls_by_route = dict(list_routes(arguments={"app_label": "accounts"}))
    unlisted_admin_routes = {name for name in urls_by_route if name.startswith("admin:") and name not in roles_by_route}
    assert set(urls_by_route) - unlisted_admin_routes == set(roles_by_route)

    users_by_role = {"admin": admin, "editor": editor, "client": client_user}
    token_clients = {"anonymous": APIClient()} | {role: create_api_client(user) for role, user in users_by_role.items()}
    session_clients = {role: Client() for role in token_clients}
    for route_name, url in urls_by_route.items():
        for role, user in users_by_role.items():
            if "_auth_user_id" not in session_clients[role].session:  # at first, and after a logout route
                session_clients[role].force_login(user)
        accepts_tokens = route_name.startswith("api-") or route_name == "metrics"
        client_sets = [session_clients, token_clients] if accepts_tokens else [session_clients]

        for clients_by_role, method in product(client_sets, HTTP_METHODS):
            allowed_roles = find_allowed_roles(clients_by_role, method, url)
            if route_name in unlisted_admin_routes:  # Django's admin denies some changes to admins too
                assert allowed_roles <= {"admin"}, (route_name, method)
            elif route_name in ROUTES_THAT_CLIENTS_MAY_READ and method == "get":
                assert allowed_roles == roles_by_route[route_name] | {"client"}, (route_name, method)
            else:
                assert allowed_roles == roles_by_route[route_name], (route_name, method)


def test_a_token_gives_no_access_to_pages(create_api_client, admin):
    assert is_access_denied(create_api_client(admin).get("/terms"))
