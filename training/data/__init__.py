"""Labelled cases, from a site's file or a public cohort."""
