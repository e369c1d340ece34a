"""Active learning: fine-tuning on new labels, and the gate."""
