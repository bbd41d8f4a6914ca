"""The vocabulary: settings, personas, labels, prompts, baselines and runs."""
