"""Makes a folder look like an installed distribution, without an installer."""


def install(folder, modules, entry_points):
    """`modules` maps names to source text, and `entry_points` groups to their entries. Returns the environment."""
    info = folder / "example-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: example\nVersion: 1.0\n")
    lines = []
    for group, entries in entry_points.items():
        lines += [f"[{group}]", *(f"{name} = {target}" for name, target in entries.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))
    for name, source in modules.items():
        (folder / name).write_text(source)
    return {"PYTHONPATH": str(folder)}
