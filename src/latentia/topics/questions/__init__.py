"""What an analyst asks of a topic model: its documented methods, in a file for each subject.

``TopicAnalysis`` binds these functions as methods. Each answer is a function in ``measures``.
"""
