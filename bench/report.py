"""Turns measurements into ratios, a table and a chart."""

from statistics import geometric_mean, median

LABELS = {
    "inline cold": "`inline`, cold",
    "fused_act cold": "StyleGAN2's `fused_act`, cold",
    "bias_act cold": "`bias_act`, cold",
    "vector_add cold": "`vector_add`, cold",
    "inline alike": "a second `load_inline` extension, same `#include`s",
    "inline other": "a third, other `#include`s",
    "twenty at once": "20 extensions at once",
    "inline kernel edit": "`inline`, kernel edited",
    "bias_act kernel edit": "`bias_act`, kernel edited",
    "vector_add kernel edit": "`vector_add`, kernel edited",
    "bias_act host edit": "`bias_act`, host code edited",
    "inline kernel error": "`inline`, syntax error in the kernel",
    "inline host error": "`inline`, syntax error in host code",
    "bias_act comment": "`bias_act`, comment edited",
    "bias_act moved": "`bias_act`, moved to another folder",
    "inline warm": "`inline`, nothing changed",
    "nerfacc kernel edit": "nerfacc, kernel edited",
    "nerfacc header edit": "nerfacc, shared `.cuh` edited",
    "gsplat kernel edit": "gsplat, kernel edited",
    "gsplat header edit": "gsplat, shared `.cuh` edited",
}


def middle(runs, key="seconds"):
    return median(run[key] for run in runs) if runs else None


def ratio(row):
    stock, ours = middle(row.get("stock")), middle(row.get("cuweld"))
    return stock / ours if stock and ours else None


def in_order(results):
    names = [*(name for name in LABELS if name in results), *sorted(set(results) - set(LABELS))]
    return [(LABELS.get(name, name.replace(" project", ", cold")), results[name]) for name in names]


def table(results):
    def seconds(runs):
        value = middle(runs)
        return "" if value is None else f"{value * 1000:.0f} ms" if value < 0.5 else f"{value:.1f} s"

    def times(value):
        return "" if value is None else f"{value:.{0 if value >= 20 else 1}f}x"

    lines = [
        "| Work | Stock | cuweld | Ratio | Largest process, stock / cuweld |",
        "|---|--:|--:|--:|--:|",
    ]
    for label, row in in_order(results):
        sizes = [middle(row.get(tool), "largest_process_mib") for tool in ("stock", "cuweld")]
        memory = " / ".join("-" if size is None else f"{size:.0f}" for size in sizes) + " MiB"
        cells = [seconds(row.get("stock")), seconds(row.get("cuweld")), times(ratio(row)), memory]
        lines.append(f"| {label} | {' | '.join(cells)} |")
    projects = [ratio(row) for name, row in results.items() if name.endswith(" project")]
    if projects and all(projects):
        lines.append(
            f"| the {len(projects)} projects, geometric mean | | | {times(geometric_mean(projects))} | |"
        )
    return "\n".join(lines)


def chart(results, path):
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "cuweld"})
    rows = [(label.replace("`", ""), ratio(row)) for label, row in in_order(results) if ratio(row)]
    figure = Figure(figsize=(8, 0.28 * len(rows) + 0.8), layout="constrained")
    axes = figure.subplots()
    labels, ratios = zip(*reversed(rows), strict=True)
    bars = axes.barh(labels, [value - 1 for value in ratios], left=1, color="#2a7ab0")
    axes.bar_label(bars, [f"{value:.{0 if value >= 20 else 1}f}x" for value in ratios], padding=3)
    axes.set(xscale="log", xlim=(1, 1.8 * max(ratios)), xlabel="times faster than the stock tool (log scale)")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.margins(y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})
