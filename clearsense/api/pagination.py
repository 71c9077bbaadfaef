"""Pagination of the API's lists."""

from rest_framework.pagination import PageNumberPagination


class DefaultPagination(PageNumberPagination):
    """Pages of 100 results, or of up to 1,000 with the query parameter `page_size`."""

    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000
