"""The report on a topic model."""

from latentia.report.topics.page import page_of as page_of
