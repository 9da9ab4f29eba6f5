from ml.core.operation import Params


class SimulateParams(Params):
    pass
