from hypothesis import Phase, settings

# Seeded, with no deadline since a kernel may have to compile. Shrinking a seed finds nothing simpler.
settings.register_profile("seeded", derandomize=True, deadline=None, phases=(Phase.explicit, Phase.generate))
settings.load_profile("seeded")
