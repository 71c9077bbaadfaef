"""Pretrained encoders: selecting, downloading, converting and running them, and their static word embeddings."""
