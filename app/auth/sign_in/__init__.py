"""Signs people in through the hospital's OpenID Connect provider, and keeps their sessions."""
