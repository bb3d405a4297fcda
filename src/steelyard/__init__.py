"""Is this model good, and is it better than that one?"""
