"""The API benchmark's baseline: a minimal Django project that serves scikit-learn pipelines.

It is what a team would write for itself, with DRF's token authentication and one serializer. `STOCK_SERVICE_DIRECTORY`
names the directory that holds `pipelines.joblib`, and gets the database.
"""

import os
from pathlib import Path

import joblib
from django.conf import settings
from django.core.management import call_command
from django.core.wsgi import get_wsgi_application

DATA_DIRECTORY = Path(os.environ["STOCK_SERVICE_DIRECTORY"])
settings.configure(
    SECRET_KEY="benchmark",
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "rest_framework.authtoken"],
    DATABASES={
        "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIRECTORY / "stock.db", "CONN_MAX_AGE": None}
    },
)
application = get_wsgi_application()

# These imports need the settings above.
from django.contrib.auth import get_user_model  # noqa: E402
from django.urls import path  # noqa: E402
from rest_framework import authentication, permissions, serializers, views  # noqa: E402
from rest_framework.authtoken.models import Token  # noqa: E402
from rest_framework.request import Request  # noqa: E402
from rest_framework.response import Response  # noqa: E402

call_command("migrate", verbosity=0)
user, _ = get_user_model().objects.get_or_create(username="stock")
Token.objects.get_or_create(key="stock", user=user)
PIPELINE_BY_TERM = joblib.load(DATA_DIRECTORY / "pipelines.joblib")


class StockRequestSerializer(serializers.Serializer):
    """The body of a prediction request."""

    term = serializers.CharField()
    context = serializers.CharField()  # type: ignore[assignment]


class StockPredictView(views.APIView):
    """Answers with the most probable meaning of the term in the context, and all probabilities."""

    authentication_classes = [authentication.TokenAuthentication]
    permission_classes = [permissions.IsAuthenticated]

    def post(self, request: Request) -> Response:
        serializer = StockRequestSerializer(data=request.data)
        serializer.is_valid(raise_exception=True)
        pipeline = PIPELINE_BY_TERM[serializer.validated_data["term"]]
        probabilities = pipeline.predict_proba([serializer.validated_data["context"]])[0]
        scores = dict(zip(pipeline.classes_, probabilities.tolist(), strict=True))
        return Response({"meaning": pipeline.classes_[probabilities.argmax()], "scores": scores})


urlpatterns = [path("api/v1/predict", StockPredictView.as_view())]
