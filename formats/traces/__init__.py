"""Agent traces and resolution traces."""
