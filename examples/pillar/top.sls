base:
  '*':
    - site
  'role:web':
    - match: grain
    - app
