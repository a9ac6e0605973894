"""All that opens what earlier releases stored. docs/formats.md lists each format's versions."""
