"""The parts of isa_report.py. docs/machine-code.md describes what they do."""
