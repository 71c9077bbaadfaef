"""A small model-written sample of terms and documents, which `clearsense start --demo` loads."""
