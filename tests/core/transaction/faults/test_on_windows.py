"""A crash and an I/O error at each step, where Windows takes its own way through the code."""

import pytest


@pytest.mark.parametrize("name", ["wrap-merge", "wrap-fail", "wrap-remove", "restore", "gc"])
def test_a_crash_at_any_step_ends_whole(open_lab, name):
    open_lab("linked").prepare(name).crashes()


@pytest.mark.parametrize("name", ["checkpoint", "restore"])
def test_an_error_at_any_step_ends_whole(open_lab, name):
    open_lab("linked").prepare(name).errors("EIO")
