"""Ground-penetrating radar: simulation, instrument files and processing."""
