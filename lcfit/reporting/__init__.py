"""Figures and the HTML page. It words and draws what the stages computed."""
