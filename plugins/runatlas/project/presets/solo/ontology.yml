# With no objects or links listed here, nothing is validated, and nothing is gated but the reason.
# To govern a team, delete this file and run: runatlas project init --preset team
