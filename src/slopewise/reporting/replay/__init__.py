"""A descent, epoch by epoch. Each frame is worked out here; the page's script only shows one."""
