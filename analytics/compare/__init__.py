"""Two picks for the same requests, with labels: is the new one better, and what does it break?"""
