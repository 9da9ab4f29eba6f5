from ml.core.operation import Params


class ProcessParams(Params):
    pass


class HyperbolaParams(Params):
    pass
