"""The one exception to the content security policy in `SECURE_CSP`."""

from django.conf import settings
from django.utils.csp import CSP
from django.views.decorators.csp import csp_override

allow_inline_style = csp_override(settings.SECURE_CSP | {"style-src": [CSP.SELF, CSP.UNSAFE_INLINE]})
"""A decorator for views with Plotly or Swagger UI, which both write inline styles."""
