apiVersion: v2
name: stock
version: 0.1.0
