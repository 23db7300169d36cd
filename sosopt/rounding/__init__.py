"""From floating-point solutions to exact evidence."""
