from ml.core.operation import Params


class GenerateParams(Params):
    pass
