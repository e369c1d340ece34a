"""The study: does choosing a few new labels each period make up for time?"""
