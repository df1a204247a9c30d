"""One module for each verb, between the public API above and the machinery below."""
