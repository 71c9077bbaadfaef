"""Authentication, scopes and rate limits of API tokens, and the endpoints that manage them."""

import pytest
from rest_framework.test import APIClient

from labeling.accounts.models import Token, User
from labeling.accounts.services import issue_token
from labeling.accounts.throttling import RateLimiter

pytestmark = pytest.mark.django_db


def list_terms(secret):
    return APIClient().get("/api/v1/terms", headers={"Authorization": f"Bearer {secret}"})


def test_only_the_digest_of_a_secret_is_stored_and_it_does_not_authenticate():
    secret = issue_token("search", None)
    assert secret not in str(list(Token.objects.values()))
    assert list_terms(secret).status_code == 200
    assert list_terms(secret + "x").status_code == 401
    assert list_terms(Token.objects.get().digest).status_code == 401


def test_a_revoked_token_or_a_deactivated_user_gets_401():
    revoked_secret = issue_token("search", None)
    other_secret = issue_token("search", None)
    assert list_terms(revoked_secret).status_code == 200

    Token.objects.get(digest=Token.hash_secret(revoked_secret)).delete()
    assert list_terms(revoked_secret).status_code == 401
    assert list_terms(other_secret).status_code == 200

    user = User.objects.get()
    user.is_active = False
    user.save()
    assert list_terms(other_secret).status_code == 401


def test_scopes_narrow_the_role_and_never_widen_it(create_api_client, admin, trained_queen):
    def get_status_codes(**token_request):
        """Create a token, and return the status of a prediction, a read and an admin's write with it."""
        secret = create_api_client(admin).post("/api/v1/tokens", token_request).json()["token"]
        client = APIClient(headers={"Authorization": f"Bearer {secret}"})
        return [
            client.post("/api/v1/predict", {"term": "queen", "context": "queen"}, format="json").status_code,
            client.get("/api/v1/terms").status_code,
            client.post("/api/v1/jobs/0/cancel").status_code,
        ]

    assert get_status_codes(username="search", scopes=["predict"]) == [200, 403, 403]
    assert get_status_codes(username="search", scopes=["read", "write"]) == [403, 200, 403]
    assert get_status_codes(username="admin", scopes=["read"]) == [403, 200, 403]
    assert get_status_codes(username="admin") == [200, 200, 404]


def test_tokens_are_listed_without_secrets_and_revoked_by_delete(create_api_client, admin):
    client = create_api_client(admin)
    created = client.post("/api/v1/tokens", {"username": "search"}).json()

    list_response = client.get("/api/v1/tokens?user__username=search")
    assert [token["id"] for token in list_response.json()["results"]] == [created["id"]]
    assert created["token"] not in list_response.text

    assert client.delete(f"/api/v1/tokens/{created['id']}").status_code == 204
    assert list_terms(created["token"]).status_code == 401


def test_a_call_over_the_rate_limit_gets_429_and_retry_after(monkeypatch):
    rate_limiter = RateLimiter(clock=lambda: 645)  # 45 seconds into a minute
    monkeypatch.setattr("clearsense.api.authentication.rate_limiter", rate_limiter)
    secret = issue_token("search", None, rate_limit=2)
    assert list_terms(secret).status_code == 200
    assert list_terms(secret).status_code == 200

    response = list_terms(secret)
    assert response.status_code == 429
    assert response["Retry-After"] == "15"
    assert response.json()["error"]["code"] == "throttled"
