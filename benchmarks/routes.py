"""Timing every page and API route, and the worker's periodic tasks, in the harness's installation.

The requests that write change that installation's data.
"""

import gc
import re
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from statistics import median
from typing import Any, NamedTuple
from uuid import uuid4

from benchmarks.harness import JsonRow, Measurement, NamedMeasurements
from benchmarks.workload import WorkloadGenerator

# isort: split
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.db.models import Count
from django.test import Client
from django.urls import URLPattern, URLResolver, get_resolver, reverse

from labeling.accounts.cache import invalidate_cache
from labeling.accounts.models import Role, SiteSettings, User
from labeling.accounts.services import create_password_key, issue_token
from labeling.corpus.models import Split
from labeling.evaluation.models import Report
from labeling.evaluation.services import save_snapshots
from labeling.inventory.models import Term
from labeling.judging.models import Study
from labeling.scheduler import run_maintenance
from labeling.tagging.models import Tagging
from labeling.tagging.services import process_part, start_tagging
from labeling.workflows.jobs import claim_and_run_job

WARM_CALL_COUNT = 3
SKIPPED_ROUTES = {"setup", "api-unknown", "admin:view_on_site", "admin:autocomplete"}
"""These have nothing to show in an installation that is set up."""
BEYOND_LAST_PAGE = 10**6


class Route(NamedTuple):
    """A named URL pattern."""

    name: str
    view: Any
    argument_names: tuple[str, ...]


def _measure_one_call(action: Callable[[], object]) -> Measurement:
    """Call `action` once, and return its wall time, CPU time and SQL query count."""
    query_count = 0

    def count_query(execute: Callable[..., Any], *arguments: Any) -> Any:
        nonlocal query_count
        query_count += 1
        return execute(*arguments)

    wall_start = time.perf_counter()
    cpu_start = time.process_time()
    with connection.execute_wrapper(count_query):
        action()
    return Measurement(time.perf_counter() - wall_start, time.process_time() - cpu_start, query_count=query_count)


def measure_action(action: Callable[[], object], warm_call_count: int = WARM_CALL_COUNT) -> Measurement:
    """Measure one cold call of `action`, after invalidating the process cache, and the median of further calls.

    If `warm_call_count` is 0, the cold call gives all figures.
    """
    invalidate_cache()
    cold_call = _measure_one_call(action)
    calls = [_measure_one_call(action) for _ in range(warm_call_count)] or [cold_call]
    return Measurement(
        wall_seconds=median(call.wall_seconds for call in calls),
        cpu_seconds=median(call.cpu_seconds for call in calls),
        cold_wall_seconds=cold_call.wall_seconds,
        query_count=median(call.query_count for call in calls),
    )


def _iterate_routes(
    patterns: Iterable[URLPattern | URLResolver], name_prefix: str = "", parent_arguments: tuple[str, ...] = ()
) -> Iterator[Route]:
    """Yield the named routes in `patterns` and in the patterns that they include, except `SKIPPED_ROUTES`."""
    for pattern in patterns:
        argument_names = (*parent_arguments, *pattern.pattern.regex.groupindex)
        if isinstance(pattern, URLResolver):
            child_prefix = f"{pattern.namespace}:" if pattern.namespace else name_prefix
            yield from _iterate_routes(pattern.url_patterns, child_prefix, argument_names)
        elif pattern.name and name_prefix + pattern.name not in SKIPPED_ROUTES:
            yield Route(name_prefix + pattern.name, pattern.callback, argument_names)


def _find_row_id(route: Route, known_arguments: dict[str, Any]) -> int:
    """Return the id of a row for a `route` of Django's admin or of DRF, whose argument does not name the model."""
    if route.name.startswith("admin:"):
        app_label, model_name, *_ = route.name.removeprefix("admin:").split("_")
        # Django's admin names the password route after `auth`, although the user model is in `accounts`.
        model = apps.get_model("accounts" if app_label == "auth" else app_label, model_name)
    else:
        queryset = route.view.cls.queryset
        model = Term if queryset is None else queryset.model
    known_id = known_arguments.get(f"{model._meta.model_name}_id")
    return known_id or model.objects.values_list("pk", flat=True).last() or 0


class AdminSession:
    """A logged-in admin, who sends requests about the term that has the most contexts."""

    def __init__(self, workload: WorkloadGenerator) -> None:
        self.workload = workload
        self.admin = User.objects.get(username=Role.ADMIN)
        self.client = Client(SERVER_NAME="localhost")
        self.client.force_login(self.admin)
        self.api_headers = {"Authorization": f"Bearer {issue_token(Role.ADMIN, None)}"}
        largest_terms = list(Term.objects.annotate(context_count=Count("contexts")).order_by("-context_count")[:10])
        self.term = largest_terms[0]
        self.disposable_terms = largest_terms[1:]

    def send_request(self, method: str, path: str, data: Any = None) -> Any:
        """Send a request and read its whole response. Raise on any error status, except 405 for a GET."""
        options: dict[str, Any] = {}
        if path.startswith("/api/"):
            options["headers"] = self.api_headers
            if method != "get":
                options["content_type"] = "application/json"
        response = getattr(self.client, method)(path, data, **options)
        content = response.getvalue()
        is_write_only_route = method == "get" and response.status_code == 405
        if response.status_code >= 400 and not is_write_only_route:
            raise RuntimeError(f"{method} {path} gave {response.status_code}: {content[:300]!r}")
        return response

    def post_to_route(self, route_name: str, data: Any = None, *arguments: object) -> Any:
        return self.send_request("post", reverse(route_name, args=arguments), data)

    def patch_row(self, route_name: str, row_id: int, data: JsonRow) -> Any:
        return self.send_request("patch", reverse(route_name, args=[row_id]), data)

    def _create_finished_tagging(self) -> Tagging:
        rows = "".join(f"{self.term},text {number}\n" for number in range(1000))
        tagging = start_tagging("rows.csv", SimpleUploadedFile("rows.csv", f"term,context\n{rows}".encode()))
        for part in tagging.parts.all():
            process_part(part.pk)
        return tagging

    def _prepare_route_arguments(self) -> dict[str, Any]:
        """Create the kinds of row that the installation lacks, and return a value for each route argument by name."""
        term = self.term
        tagging = self._create_finished_tagging()
        self.post_to_route("api-reports-list", {"name": "First"})
        self.post_to_route("api-experiment", None, "size")
        claim_and_run_job(term.jobs.latest("id").pk)
        self.post_to_route("api-experiment-cancel", None, "size")
        self._judge_next_context([])

        version = term.versions.filter(mode="m-way").latest("id")
        return {
            "term_id": term.pk,
            "meaning_id": term.get_current_meanings()[0].pk,
            "document_id": term.hits.earliest("id").document_id,
            "context_id": term.contexts.filter(split=Split.TEST).earliest("id").pk,
            "version_id": version.pk,
            "modelversion_id": version.pk,
            "job_id": term.jobs.latest("id").pk,
            "judgment_id": self.admin.judgments.latest("id").pk,
            "study_id": Study.objects.earliest("id").pk,
            "report_id": Report.objects.latest("id").pk,
            "tagging_id": tagging.pk,
            "user_id": self.admin.pk,
            "token_id": self.admin.tokens.latest("id").pk,
            "upload_id": self.admin.pk,  # these routes accept only POST, so any id will do
            "kind": "size",
            "name": "local",
            "key": create_password_key(User.objects.get(username=Role.EDITOR)),
            "app_label": "corpus",
        }

    def _get_query_variants(self, route_name: str) -> list[dict[str, Any]]:
        """Return the query parameters to request a route with: none or the required ones, then the most expensive."""
        first_id, second_id = self.term.versions.filter(mode="m-way").values_list("id", flat=True)[:2]
        by_study = {"study": Study.objects.earliest("id").pk}
        by_term = {"term": self.term.pk}
        last_page = {"page": "last"}
        variants_by_route: dict[str, list[dict[str, Any]]] = {
            "version-compare": [{"before": second_id, "after": first_id}],
            "api-versions-compare": [{"before": second_id}],
            "api-export": [{"what": "terms"}],
            "terms": [{}, {"q": "a"}],
            "jobs": [{}, {"page": BEYOND_LAST_PAGE}],
            "history": [{}, by_study, {"page": BEYOND_LAST_PAGE}],
            "disputes": [{}, by_study],
            "quality": [{}, by_study],
            "api-terms-list": [{}, {"search": "a"}],
            "api-meanings-list": [{}, {"search": "a"}],
            "api-contexts-list": [{}, by_term, by_study, {"verdict": "disputed"}, {"waiting": True}, last_page],
            "api-hits-list": [{}, by_term, last_page],
            "api-history-list": [{}, by_study, last_page],
        }
        return variants_by_route.get(route_name, [{}])

    def _measure_get_request(self, path: str, query: dict[str, Any]) -> Measurement | None:
        """Measure a GET of `path` with `query`. Return None if the route forbids it or does not accept GET."""
        # Django's admin forbids some of its own routes, such as adding a row that only ClearSense creates.
        send_get = self.client.get if path.startswith("/admin/") else partial(self.send_request, "get")
        status_codes = set()
        measurement = measure_action(lambda: status_codes.add(send_get(path, query).status_code))
        return None if status_codes & {403, 405} else measurement

    def measure_reads(self) -> NamedMeasurements:
        """Measure every route that accepts GET. A route that rejects its generated arguments raises an error."""
        known_arguments = self._prepare_route_arguments()
        for route in _iterate_routes(get_resolver().url_patterns):
            arguments = {
                name: known_arguments[name] if name in known_arguments else _find_row_id(route, known_arguments)
                for name in route.argument_names
            }
            path = reverse(route.name, kwargs=arguments)
            path_label = re.sub(r"/\d[^/]*", "/ID", path)
            for query in self._get_query_variants(route.name):
                query_label = "?" + "&".join(query) if query else ""
                if measurement := self._measure_get_request(path, query):
                    yield f"GET {path_label}{query_label}", measurement

    def _judge_next_context(self, leased_contexts: list[JsonRow]) -> None:
        """Judge and remove the first of `leased_contexts`, and add the newly leased ones to that list."""
        if not leased_contexts:
            leased_contexts.extend(self.post_to_route("api-queue").json()["contexts"])
        context = leased_contexts.pop(0)
        body = {"context": context["id"], "choice": context["choices"][0]["id"], "key": uuid4().hex}
        leased_contexts.extend(self.post_to_route("api-judgments-list", body).json()["next"])

    def _judge_and_open_dashboard(self, leased_contexts: list[JsonRow]) -> None:
        self._judge_next_context(leased_contexts)
        self.send_request("get", reverse("dashboard"))

    def _merge_two_meanings(self) -> None:
        target, source, *_ = self.disposable_terms.pop().get_current_meanings()
        self.post_to_route("meaning-merge", {"into": target.pk}, target.term_id, source.pk)

    def _delete_term(self) -> None:
        term = self.disposable_terms.pop(0)
        self.post_to_route("term-delete", {"confirm": term.name}, term.pk)

    def measure_writes(self) -> NamedMeasurements:
        """Measure the main POST and PATCH requests."""
        post = self.post_to_route
        items = [{"term": row["term"], "context": row["context"]} for row in self.workload.generate_examples(1000)]
        item = items[0]
        long_text = " ".join(row["context"] for row in items[:50])
        meaning_id = self.term.get_current_meanings()[0].pk
        study_id = Study.objects.earliest("id").pk
        policy = {"policy": "confident", "provider": SiteSettings.load().default_provider, "cost": 2}
        repeatable_actions: dict[str, Callable[[], object]] = {
            "POST queue": partial(post, "api-queue"),
            "POST a judgment, then GET /dashboard": partial(self._judge_and_open_dashboard, []),
            "POST predict": partial(post, "api-predict", item),
            "POST predict/batch, 1,000 mixed": partial(post, "api-predict-batch", {"items": items}),
            "POST annotate, 50 mentions": partial(post, "api-annotate", {"text": long_text}),
            "POST rewrite": partial(post, "api-rewrite", {"query": item["term"], "context": item["context"]}),
            "POST feedback": partial(post, "api-feedback", item),
            "PATCH a term": partial(self.patch_row, "api-terms-detail", self.term.pk, {"category": "New"}),
            "PATCH a meaning": partial(self.patch_row, "api-meanings-detail", meaning_id, {"link": ""}),
            "PATCH a study": partial(self.patch_row, "api-studies-detail", study_id, {}),
            "POST a policy": partial(post, "policy", policy),
            "POST a report": partial(post, "reports", {"name": "Now"}),
            "POST a merge": self._merge_two_meanings,
            "POST deleting a term": self._delete_term,
        }
        # These queue jobs for every term, so they are called only once.
        single_actions = {
            "POST training for all terms": partial(post, "jobs-start", {"kind": "train"}),
            "POST an experiment": partial(post, "api-experiment", None, "noise"),
            "POST a fresh test set": partial(post, "api-test-sets-list"),
        }

        yield "POST a judgment", measure_action(partial(self._judge_next_context, []), warm_call_count=20)
        for name, action in repeatable_actions.items():
            yield name, measure_action(action)
        for name, action in single_actions.items():
            yield name, measure_action(action, warm_call_count=0)


def measure_routes(workload: WorkloadGenerator) -> NamedMeasurements:
    """Measure the worker's periodic tasks, then every read, then the writes, on data generated by `workload`."""
    gc.freeze()  # otherwise garbage collections would traverse the data set, which a real server does not hold
    yield "Worker: maintenance", measure_action(run_maintenance)
    yield "Worker: snapshots", measure_action(save_snapshots)
    session = AdminSession(workload)
    yield from session.measure_reads()
    yield from session.measure_writes()
