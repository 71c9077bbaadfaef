"""Fixtures for the tests of the API."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile


class CheckedApiClient:
    """Wraps a test client. Each method takes a path under `/api/v1/`, asserts the status, and returns the JSON body."""

    def __init__(self, client):
        self.client = client

    def get(self, path, expected_status=200):
        return self._send_request(self.client.get, path, None, expected_status)

    def post(self, path, body=None, expected_status=200):
        return self._send_request(self.client.post, path, body, expected_status)

    def patch(self, path, body, expected_status=200):
        return self._send_request(self.client.patch, path, body, expected_status)

    def delete(self, path, expected_status=204):
        return self._send_request(self.client.delete, path, None, expected_status)

    def upload_file(self, path, file_name, content, expected_status=200, **fields):
        """Post a multipart form with `content` as its `file`, and the other `fields`."""
        form = {"file": SimpleUploadedFile(file_name, content), **fields}
        return self._send_request(self.client.post, path, form, expected_status, format="multipart")

    def list_values(self, path, field="id"):
        """Return the `field` of each row on the first page of the list at `path`."""
        return [row[field] for row in self.get(path)["results"]]

    def _send_request(self, client_method, path, body, expected_status, **options):
        response = client_method(f"/api/v1/{path}", body, **options)
        assert response.status_code == expected_status, response.content
        return response.json() if response.content else None


@pytest.fixture
def admin_api(create_api_client, admin):
    """A `CheckedApiClient` with an admin's token."""
    return CheckedApiClient(create_api_client(admin))
