# saltern events send example/deploy
deploy-the-app:
  local.state.apply:
    - tgt: web
    - tgt_type: nodegroup
    - args:
      - mods: app
