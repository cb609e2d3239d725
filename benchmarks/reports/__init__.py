"""Reports on records. Tables and plots each return Markdown, so a report is a join of them."""

from benchmarks.reports.markdown import markdown_sections, markdown_table
from benchmarks.reports.plots import box_plot, rate_plot, size_plot, time_plot
from benchmarks.reports.standard import standard_report
from benchmarks.reports.statistics import group_by, rate_with_interval
from benchmarks.reports.tables import rate_table, summary_table, wilcoxon_table

__all__ = [
    "box_plot",
    "group_by",
    "markdown_sections",
    "markdown_table",
    "rate_plot",
    "rate_table",
    "rate_with_interval",
    "size_plot",
    "standard_report",
    "summary_table",
    "time_plot",
    "wilcoxon_table",
]
