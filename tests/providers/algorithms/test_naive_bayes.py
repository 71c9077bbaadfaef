"""The provider `naive-bayes`."""

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB

from providers.checks import create_training_set
from providers.model import Model
from providers.text.mentions import MarkedContext


def test_probabilities_match_scikit_learn():
    data = create_training_set()
    texts = [example.context.text.replace("crane", "") for example in data.examples]
    labels = [example.meaning_ids[0] for example in data.examples]
    vectorizer = CountVectorizer(stop_words="english").fit(texts)
    reference_model = MultinomialNB().fit(vectorizer.transform(texts), labels)
    text = "nest nest and steel, unseen"
    expected = reference_model.predict_proba(vectorizer.transform([text]))

    probabilities = Model.train("naive-bayes", data).predict([MarkedContext(text)]).probabilities
    np.testing.assert_allclose(probabilities, expected, atol=1e-6)
