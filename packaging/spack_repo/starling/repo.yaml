repo:
  namespace: starling
  api: v2.0
