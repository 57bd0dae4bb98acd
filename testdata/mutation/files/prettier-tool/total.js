const total={kettle:3,mug:4}
