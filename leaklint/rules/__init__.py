"""One file a rule: its code, its explanation, its examples, and a question put to the analysis."""
