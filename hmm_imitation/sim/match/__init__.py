"""A refereed match, judged from the true state. Home is the team `teammate` and attacks +x."""
