"""Corpora, training, distilling and evaluation."""
