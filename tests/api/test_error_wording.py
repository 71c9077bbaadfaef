"""The API's errors do not speak of the database."""


def test_taken_names_and_unknown_ids_are_refused_in_plain_words(create_api_client, admin, queen):
    api_client = create_api_client(admin)
    for method, path, body, expected_message in [
        ("post", "people", {"username": "admin"}, "username: That name is taken. Choose another."),
        ("patch", f"terms/{queen.pk}", {"target": 0}, "target: Nothing has that id."),
        ("patch", f"terms/{queen.pk}", {"target": "x"}, "target: Give an id, as a whole number."),
    ]:
        response = getattr(api_client, method)(f"/api/v1/{path}", body)
        assert response.json()["error"]["message"] == expected_message
