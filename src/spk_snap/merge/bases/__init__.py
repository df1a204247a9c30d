"""Who wrote this file: finding what an installer shipped."""
