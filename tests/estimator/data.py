from sklearn import datasets


def blobs(rows=150, classes=2, columns=4):
    return datasets.make_blobs(rows, columns, centers=classes, cluster_std=6, random_state=0)
