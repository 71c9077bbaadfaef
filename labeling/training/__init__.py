"""Build training sets, train providers on them and publish the resulting model versions."""
