"""Interface: scikit-learn estimators and what they show."""
