"""The sections, cases and checks that tasks are put together from."""
