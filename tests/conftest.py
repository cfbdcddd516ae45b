from hypothesis import HealthCheck, settings

# Seeded, and with no deadline: the first example of a kernel waits for the compiler.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=50, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
