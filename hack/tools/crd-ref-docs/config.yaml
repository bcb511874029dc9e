processor:
  ignoreFields: [TypeMeta]
