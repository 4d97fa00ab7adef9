"""The language-neutral form of a module, which front ends write and the analysis reads."""
