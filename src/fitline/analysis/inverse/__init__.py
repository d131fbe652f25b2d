"""Running a fit backwards. All of it is one question: where does a band cross a level?"""
