# Lets the service reach the hospital's sign-in provider. It goes after either other compose file:
# see docs/deployment.md. No port of the service is published, and the database stays cut off.
networks:
  inside:
    internal: false
